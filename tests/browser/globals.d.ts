// The API's types are generated from its OpenAPI document, so a change that breaks the dashboard fails the type check.
type Api = import("./node_modules/.cache/openapi").components["schemas"];

interface Window {
  Plotly: typeof import("plotly.js");
}
