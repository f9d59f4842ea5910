//! Runs CPU-bound work off the async threads.

use crate::error::{Error, Result};

/// For work of some milliseconds, that a caller is waiting for.
pub async fn briefly<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
    Ok(tokio::task::spawn_blocking(work).await?)
}

/// For long work. It gets a rayon pool of its own, whose threads yield to those that serve requests.
pub async fn in_background<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
    briefly(|| {
        let pool = rayon::ThreadPoolBuilder::new().start_handler(|_| lower_priority()).build();
        Ok(pool.map_err(Error::internal)?.install(work))
    })
    .await?
}

fn lower_priority() {
    // Only Linux keeps a priority for each thread.
    #[cfg(target_os = "linux")]
    #[expect(unsafe_code, reason = "nix has no wrapper for `nice`")]
    // SAFETY: `nice` takes no pointers, and a refusal changes nothing.
    unsafe {
        nix::libc::nice(5);
    }
}
