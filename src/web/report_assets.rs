//! The dashboard's styles and its drawing of boards, for a page that is one file and has no server.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};

use super::assets;

const STYLES: [&str; 4] = ["style.css", "board/style.css", "tournament/style.css", "report/style.css"];

/// The first, and all that it imports. Each lies one folder deep.
const MODULES: [&str; 13] = [
    "report/replay.js",
    "board/board.js",
    "board/changes.js",
    "board/figures.js",
    "board/ground.js",
    "board/keys.js",
    "board/panels.js",
    "board/pieces.js",
    "board/pits.js",
    "board/points.js",
    "lib/dom.js",
    "lib/format.js",
    "lib/sides.js",
];

pub fn styles() -> String {
    STYLES.into_iter().filter_map(assets::contents).collect()
}

/// Markup that makes a replay of each element with `data-replay`.
pub fn replay_scripts() -> String {
    let imports = Value::from_iter(MODULES.map(|path| (path, as_url(path))));
    let map = json!({ "imports": imports });
    let first = MODULES[0];
    format!(r#"<script type="importmap">{map}</script><script type="module">import "{first}";</script>"#)
}

/// A module in a `data:` URL has no folder to import from, so it names the others by their whole paths.
fn as_url(path: &str) -> String {
    let folder = path.split_inclusive('/').next().unwrap_or_default();
    let source = assets::contents(path).unwrap_or_default();
    let source = source.replace(r#"from "../"#, r#"from ""#).replace(r#"from "./"#, &format!(r#"from "{folder}"#));
    format!("data:text/javascript;base64,{}", STANDARD.encode(source))
}
