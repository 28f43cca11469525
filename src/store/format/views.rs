//! The stored form of a scripted position: its views, and who moves next. With these, a game can be read without
//! running its script.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::rules::drawing::Drawing;
use crate::rules::script::{Frame, FrameMove, FrameViews, GameTerms, ReplyDigest, ScriptView, StepEnd};
use crate::rules::{BySide, Point, Side, SideSet, Viewer};

/// The public view of a frame, or one side's.
#[derive(Default, Serialize, Deserialize)]
pub struct StoredView {
    /// Each row ends with a newline.
    rows: Box<str>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    labels: Vec<(String, Box<str>)>,
    /// Left out if the previous view has the same lines, or if this is the first view and has none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    lines: Option<Vec<[String; 2]>>,
    /// In the order of the sides.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    scores: Option<Vec<i32>>,
    /// Left out as `lines` is.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    drawing: Option<Arc<Drawing>>,
    /// Only in a public view. It is left out in a classic game, where X and O take turns.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    frame: Option<Box<StoredFrame>>,
    /// Only in the public view of a rules program's game.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    digest: Option<ReplyDigest>,
}

/// What a frame has besides its move and its public view.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct StoredFrame {
    /// What the others were told of a hidden move.
    #[serde(skip_serializing_if = "Option::is_none")]
    announced: Option<Box<str>>,
    /// The sides that move next. Left out within a step, and the view around this is then empty.
    #[serde(skip_serializing_if = "Option::is_none")]
    next: Option<Vec<Side>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    left: Vec<Side>,
    /// In a hidden game: each side's view, or null if it has not changed.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    private: Vec<Option<StoredView>>,
}

pub fn encode(frame: &Frame) -> StoredView {
    let mut extra = StoredFrame { announced: frame.announcement().map(Into::into), ..StoredFrame::default() };
    if !frame.ends_a_step() {
        return StoredView { frame: Some(Box::new(extra)), ..StoredView::default() };
    }
    let earlier = |viewer| frame.before().map(|before| before.view(viewer));
    let mut public = encode_view(&frame.views().public, earlier(Viewer::Public));
    public.digest = frame.views().digest;
    if frame.terms.kind.is_classic() {
        return public;
    }

    extra.next = Some(frame.next.iter().collect());
    extra.left = frame.left.iter().collect();
    for (side, view) in frame.views().private.iter().flat_map(|private| private.entries()) {
        let earlier = earlier(Viewer::Seat(side));
        extra.private.push((earlier != Some(view)).then(|| encode_view(view, earlier)));
    }
    StoredView { frame: Some(Box::new(extra)), ..public }
}

fn encode_view(view: &ScriptView, earlier: Option<&ScriptView>) -> StoredView {
    let ScriptView { rows, labels, lines, scores, drawing } = view;
    let blank = ScriptView::default();
    let earlier = earlier.unwrap_or(&blank);
    StoredView {
        rows: rows.clone(),
        labels: labels.iter().map(|(point, text)| (point.name(), text.clone())).collect(),
        lines: (*lines != earlier.lines).then(|| lines.iter().map(|(from, to)| [from.name(), to.name()]).collect()),
        scores: scores.as_ref().map(|scores| scores.iter().copied().collect()),
        drawing: (*drawing != earlier.drawing).then(|| drawing.clone().unwrap_or_default()),
        frame: None,
        digest: None,
    }
}

pub fn decode_first(stored: StoredView, terms: GameTerms) -> Result<Arc<Frame>, String> {
    let StepEnd { next, views, .. } = decode_end(stored, &terms, None)?.ok_or("the first view is missing")?;
    Ok(Frame::first(terms.shared(), next, views))
}

/// The frame that follows `before`, after the move `text`.
pub fn decode_next(mut stored: StoredView, before: &Arc<Frame>, text: &str) -> Result<Arc<Frame>, String> {
    let announced = stored.frame.as_mut().and_then(|frame| frame.announced.take());
    // Without this, a damaged record could make a secret move public.
    if announced.is_none() && before.terms.kind.is_hidden && !text.is_empty() {
        return Err("a hidden move has no announcement".into());
    }
    let end = decode_end(stored, &before.terms, Some(before))?;
    if before.next.is_empty() || end.is_some() != (before.next.len() == 1) {
        return Err("a move does not fit its step".into());
    }
    Ok(before.then(FrameMove::new(text, announced), end))
}

/// `None` within a step.
fn decode_end(mut stored: StoredView, terms: &GameTerms, before: Option<&Frame>) -> Result<Option<StepEnd>, String> {
    let extra = stored.frame.take().map_or_else(
        || StoredFrame { next: Some(vec![before.map_or(Side::X, classic_next)]), ..StoredFrame::default() },
        |extra| *extra,
    );
    let Some(next) = extra.next else { return Ok(None) };
    let next: SideSet = next.into_iter().collect();
    let left: SideSet = extra.left.into_iter().collect();
    if !((next | left) - terms.sides()).is_empty() || ![0, terms.side_count].contains(&extra.private.len()) {
        return Err("a view is of a side that is not in the game".into());
    }

    let earlier = |viewer| before.map(|before| before.view(viewer));
    let private_view = |(side, stored): (Side, Option<StoredView>)| {
        let earlier = earlier(Viewer::Seat(side));
        match stored {
            Some(stored) => decode_view(stored, earlier).map(Arc::new),
            None => earlier.cloned().map(Arc::new).ok_or("a side's view is missing".into()),
        }
    };
    let private = Side::ALL.into_iter().zip(extra.private).map(private_view).collect::<Result<BySide<_>, String>>()?;
    let private = (private.side_count() > 0).then(|| Box::new(private));
    Ok(Some(StepEnd {
        next,
        left,
        views: FrameViews { digest: stored.digest, public: decode_view(stored, earlier(Viewer::Public))?, private },
    }))
}

/// The side that moves after the one that is next in `frame`.
fn classic_next(frame: &Frame) -> Side {
    if frame.next.contains(Side::X) { Side::O } else { Side::X }
}

fn decode_view(stored: StoredView, earlier: Option<&ScriptView>) -> Result<ScriptView, String> {
    let StoredView { rows, labels, lines, scores, drawing, .. } = stored;
    let point = |name: &str| Point::parse(name).ok_or_else(|| format!("{name:?} is no point"));
    let lines = match lines {
        Some(lines) => lines.iter().map(|[from, to]| Ok((point(from)?, point(to)?))).collect::<Result<_, String>>()?,
        None => earlier.map(|earlier| earlier.lines.clone()).unwrap_or_default(),
    };
    let drawing = match drawing {
        Some(drawing) => (*drawing != Drawing::default()).then_some(drawing),
        None => earlier.and_then(|earlier| earlier.drawing.clone()),
    };
    let labels = labels.into_iter().map(|(name, text)| Ok((point(&name)?, text))).collect::<Result<_, String>>()?;
    let scores = scores.map(|scores| Box::new(scores.into_iter().collect()));
    Ok(ScriptView { rows, labels, lines, scores, drawing })
}
