//! The dashboard's files, compiled in.

use axum::extract::Path;
use axum::http::{StatusCode, header};
use axum::response::{Html, IntoResponse, Response};

macro_rules! files {
    ($($path:literal,)*) => { &[$(($path, include_str!(concat!("assets/", $path)))),*] };
}

/// Each file's path and contents. `types.js` is left out, since only the type checker reads it.
const FILES: &[(&str, &str)] = files![
    "app.js",
    "board/board.js",
    "board/changes.js",
    "board/figures.js",
    "board/ground.js",
    "board/keys.js",
    "board/look.js",
    "board/panels.js",
    "board/pieces.js",
    "board/pits.js",
    "board/points.js",
    "board/style.css",
    "bot/challenge.js",
    "bot/directory.js",
    "bot/page.js",
    "game/clocks.js",
    "game/controls.js",
    "game/download.js",
    "game/feed.js",
    "game/forced-passes.js",
    "game/held-seats.js",
    "game/hints.js",
    "game/history.js",
    "game/invite.js",
    "game/move-buttons.js",
    "game/move-entry.js",
    "game/move-input.js",
    "game/move-list.js",
    "game/names.js",
    "game/page.js",
    "game/playback.js",
    "game/plots.js",
    "game/prompt.js",
    "game/record.js",
    "game/resign.js",
    "game/result.js",
    "game/series.js",
    "game/stderr.js",
    "game/style.css",
    "game/text-move.js",
    "header.js",
    "home/bots.js",
    "home/filter.js",
    "home/live.js",
    "home/my-games.js",
    "home/name-search.js",
    "home/new-game.js",
    "home/nodes.js",
    "home/page.js",
    "home/results.js",
    "home/rules-picker.js",
    "home/style.css",
    "home/tournaments.js",
    "host/actions.js",
    "host/keys.js",
    "host/panels.js",
    "host/style.css",
    "icon.svg",
    "ladder/bot.js",
    "ladder/join.js",
    "ladder/list.js",
    "ladder/losses.js",
    "ladder/page.js",
    "ladder/paths.js",
    "ladder/plot.js",
    "ladder/poller.js",
    "ladder/rules.js",
    "ladder/style.css",
    "ladder/summary.js",
    "lib/copyable.js",
    "lib/csv.js",
    "lib/dom.js",
    "lib/download.js",
    "lib/format.js",
    "lib/plot.js",
    "lib/refusals.js",
    "lib/render.js",
    "lib/sides.js",
    "lib/stable-order.js",
    "lib/url.js",
    "lib/widgets.js",
    "lists/games-download.js",
    "lists/games.js",
    "lists/results-table.js",
    "match/page.js",
    "match/players.js",
    "match/plots.js",
    "match/style.css",
    "net/calls.js",
    "net/connection.js",
    "net/key.js",
    "net/rules.js",
    "net/seats.js",
    "net/session.js",
    "net/start-game.js",
    "net/stream.js",
    "report/replay.js",
    "report/style.css",
    "sign-in.js",
    "style.css",
    "tournament/cross-table.js",
    "tournament/list.js",
    "tournament/page.js",
    "tournament/places.js",
    "tournament/standings.js",
    "tournament/style.css",
    "tournament/summary.js",
];

pub fn contents(path: &str) -> Option<&'static str> {
    FILES.iter().find(|(known, _)| *known == path).map(|&(_, contents)| contents)
}

/// Serves the one HTML file behind every page. Its script picks the page from the URL, so it holds no user's text.
pub async fn page() -> Html<&'static str> {
    Html(include_str!("assets/index.html"))
}

pub async fn file(Path(name): Path<String>) -> Response {
    let content_type = match name.rsplit('.').next() {
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => "text/javascript; charset=utf-8",
    };
    match contents(&name) {
        Some(contents) => ([(header::CONTENT_TYPE, content_type)], contents).into_response(),
        None => StatusCode::NOT_FOUND.into_response(),
    }
}
