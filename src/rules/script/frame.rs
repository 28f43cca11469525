//! The record of each position in a scripted game, so that the game can be read without running its script.

use std::fmt;
use std::sync::{Arc, LazyLock};

use super::terms::GameTerms;
use super::view::{FrameViews, ScriptView};
use crate::rules::{SeenMove, Side, SideSet, Viewer};

/// For all the views of one game.
const MAX_GAME_BYTES: usize = 8 << 20;

/// A hidden game has a view for each side too, and may have this much more for each.
const MAX_BYTES_PER_HIDDEN_SIDE: usize = 4 << 20;

/// A move and the views after it, in a chain that goes back to the game's start.
pub struct Frame {
    before: Option<Arc<Frame>>,
    pub terms: Arc<GameTerms>,
    ply: u32,
    /// The approximate size of all the views in the chain up to this frame.
    bytes: u32,
    /// The side that made the move. It means nothing in the first frame.
    pub mover: Side,
    /// The sides that move next. Within a step, these are its remaining sides.
    pub next: SideSet,
    /// The sides that the script has been told have left.
    pub left: SideSet,
    played: FrameMove,
    /// `None` within a step, since its moves are shown only once all have been played.
    views: Option<FrameViews>,
}

/// The move of one ply.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum FrameMove {
    /// Empty for a side that left instead of moving.
    Open(Box<str>),
    Hidden(Box<HiddenMove>),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HiddenMove {
    pub text: Box<str>,
    /// What the others are told.
    pub announcement: Box<str>,
}

/// The position that a step leads to.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StepEnd {
    pub next: SideSet,
    pub left: SideSet,
    pub views: FrameViews,
}

impl FrameMove {
    pub fn new(text: &str, announcement: Option<Box<str>>) -> Self {
        match announcement {
            Some(announcement) => Self::Hidden(Box::new(HiddenMove { text: text.into(), announcement })),
            None => Self::Open(text.into()),
        }
    }
}

impl Frame {
    /// Whether [`Self::first`] would make a frame like this one.
    pub(super) fn is_first_of(&self, terms: &GameTerms, next: SideSet, views: &FrameViews) -> bool {
        self.ply == 0 && *self.terms == *terms && self.next == next && self.views.as_ref() == Some(views)
    }

    pub fn first(terms: Arc<GameTerms>, next: SideSet, views: FrameViews) -> Arc<Self> {
        Arc::new(Self {
            before: None,
            terms,
            ply: 0,
            bytes: 0,
            mover: Side::X,
            next,
            left: SideSet::EMPTY,
            played: FrameMove::Open("".into()),
            views: Some(views),
        })
    }

    /// The frame after the move of the first side that is [next](Self::next). The last move of a step has its `end`.
    pub fn then(self: &Arc<Self>, played: FrameMove, end: Option<StepEnd>) -> Arc<Self> {
        let mover = self.next.first().unwrap_or(Side::X);
        let mut frame = Self {
            before: Some(self.clone()),
            terms: self.terms.clone(),
            ply: self.ply + 1,
            bytes: self.bytes,
            mover,
            next: self.next - mover.into(),
            left: self.left,
            played,
            views: None,
        };
        if let Some(StepEnd { next, left, mut views }) = end {
            let bytes = views.share_with(self.views());
            frame.bytes = self.bytes.saturating_add(bytes.try_into().unwrap_or(u32::MAX));
            frame.next = next;
            frame.left = left;
            frame.views = Some(views);
        }
        Arc::new(frame)
    }

    /// How many moves have been played.
    pub fn ply(&self) -> u32 {
        self.ply
    }

    /// The last move, as `viewer` may see it.
    pub fn text(&self, viewer: Viewer) -> &str {
        match self.announcement() {
            Some(announcement) if !viewer.sees_secrets_of(self.mover) => announcement,
            _ => self.true_text(),
        }
    }

    pub fn seen_move(&self, viewer: Viewer) -> SeenMove {
        SeenMove { side: self.mover, text: self.text(viewer).into() }
    }

    /// The last move, even if it is a secret. This is for the rules and the store.
    pub fn true_text(&self) -> &str {
        match &self.played {
            FrameMove::Open(text) => text,
            FrameMove::Hidden(hidden) => &hidden.text,
        }
    }

    /// `None` if the move is open.
    pub fn announcement(&self) -> Option<&str> {
        if let FrameMove::Hidden(hidden) = &self.played { Some(&hidden.announcement) } else { None }
    }

    pub fn view(&self, viewer: Viewer) -> &ScriptView {
        let views = self.views();
        let private = viewer.side().and_then(|side| views.private.as_ref()?.get(side));
        private.map_or(&views.public, |view| view)
    }

    /// Every side's view, secrets included. Within a step, these are the views from before it.
    pub fn views(&self) -> &FrameViews {
        static NONE: LazyLock<FrameViews> = LazyLock::new(FrameViews::default);
        let mut frames = std::iter::successors(Some(self), |frame| frame.before.as_deref());
        frames.find_map(|frame| frame.views.as_ref()).unwrap_or(&NONE)
    }

    /// Also true for the first frame.
    pub fn ends_a_step(&self) -> bool {
        self.views.is_some()
    }

    pub fn before(&self) -> Option<&Arc<Self>> {
        self.before.as_ref()
    }

    /// The frame after `ply` moves, or this frame if fewer have been played.
    pub fn at(self: &Arc<Self>, ply: u32) -> &Arc<Self> {
        self.backwards().find(|frame| frame.ply <= ply).unwrap_or(self)
    }

    /// The frames of the moves after the first `known`, in order.
    pub fn since(self: &Arc<Self>, known: usize) -> Vec<&Arc<Self>> {
        let mut frames: Vec<_> = self.backwards().take_while(|frame| frame.ply as usize > known).collect();
        frames.reverse();
        frames
    }

    /// How many moves had been played when the latest step with a move of `side` began, or 0 if there is none.
    pub fn start_of_last_step_of(self: &Arc<Self>, side: Side) -> u32 {
        let mut earlier = self.backwards().skip_while(|frame| frame.mover != side).skip(1);
        earlier.find(|frame| frame.ends_a_step()).map_or(0, |frame| frame.ply)
    }

    /// How many moves had been played when the step with the move at `ply` ended, or have been if it has not.
    pub fn end_of_step_with(self: &Arc<Self>, ply: u32) -> u32 {
        let later = self.backwards().take_while(|frame| frame.ply > ply);
        later.filter(|frame| frame.ends_a_step()).last().unwrap_or(self).ply
    }

    /// Roughly how many bytes this frame's move and views add to the chain.
    pub fn own_bytes(&self) -> usize {
        let view_bytes = self.bytes - self.before.as_ref().map_or(0, |before| before.bytes);
        self.true_text().len() + self.announcement().map_or(0, str::len) + view_bytes as usize
    }

    pub(super) fn check_size(&self) -> Result<(), String> {
        let hidden_sides = if self.terms.kind.is_hidden { self.terms.side_count } else { 0 };
        let limit = MAX_GAME_BYTES + hidden_sides * MAX_BYTES_PER_HIDDEN_SIDE;
        if self.bytes as usize <= limit {
            return Ok(());
        }
        Err(format!("the views of one game are over the limit of {} MiB; give fewer labels", limit >> 20))
    }

    fn backwards(self: &Arc<Self>) -> impl Iterator<Item = &Arc<Self>> {
        std::iter::successors(Some(self), |frame| frame.before())
    }
}

impl Drop for Frame {
    /// Drops the chain in a loop, because recursion would overflow the stack.
    fn drop(&mut self) {
        let mut before = self.before.take();
        while let Some(mut frame) = before.and_then(Arc::into_inner) {
            before = frame.before.take();
        }
    }
}

impl PartialEq for Frame {
    fn eq(&self, other: &Self) -> bool {
        self.ply == other.ply
            && self.mover == other.mover
            && self.next == other.next
            && self.left == other.left
            && self.played == other.played
            && self.views == other.views
    }
}

impl fmt::Debug for Frame {
    /// Shows only what is public.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (self.ply, self.text(Viewer::Public), self.view(Viewer::Public)).fmt(f)
    }
}
