//! Unpacks Plotly.js from the `plotly` crate, so that the dashboard builds without Node.js.

use std::{env, fs, path::Path};

fn main() {
    println!("cargo::rerun-if-changed=migrations");
    println!("cargo::rerun-if-changed=dashboard");
    let tags = plotly::Plot::offline_js_sources();
    let script = tags
        .split_once('>')
        .and_then(|(_, rest)| rest.split_once("</script>\n"))
        .expect("the plotly crate starts with Plotly.js in a script tag")
        .0;
    let out = env::var("OUT_DIR").expect("cargo sets OUT_DIR");
    fs::write(Path::new(&out).join("plotly.min.js"), script).expect("OUT_DIR is writable");
}
