//! Which key does what. The help screen is made from the same table.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum KeyAction {
    Up,
    Down,
    PageUp,
    PageDown,
    First,
    Last,
    Open,
    Back,
    NextPane,
    PreviousPane,
    Terminal,
    Zoom,
    Exchanges,
    Findings,
    Resources,
    Timeline,
    Totals,
    Order,
    Next,
    Previous,
    Evidence,
    NextTab,
    PreviousTab,
    Search,
    Fold,
    Raw,
    Pin,
    Diff,
    CopyCurl,
    CopyBody,
    SaveCurl,
    SaveBody,
    Repaint,
    Help,
    Quit,
}

impl KeyAction {
    /// How many rows down it moves, if it is a move.
    pub fn distance(self, page: isize) -> Option<isize> {
        Some(match self {
            Self::Up => -1,
            Self::Down => 1,
            Self::PageUp => -page,
            Self::PageDown => page,
            Self::First => -isize::MAX,
            Self::Last => isize::MAX,
            _ => return None,
        })
    }
}

/// The keys, separated by spaces, their action, and what the help says of it.
pub type Binding = (&'static str, KeyAction, &'static str);

#[rustfmt::skip]
pub const SECTIONS: &[(&str, &[Binding])] = &[
    ("Find the fault", &[
        ("n", KeyAction::Next, "next finding, or next match of a search"),
        ("N", KeyAction::Previous, "previous finding or match"),
        ("e", KeyAction::Evidence, "the same finding's next piece of evidence"),
        ("1", KeyAction::Exchanges, "exchanges"),
        ("2", KeyAction::Findings, "findings, and what was checked"),
        ("3", KeyAction::Resources, "resources: their state, findings and values"),
        ("4", KeyAction::Timeline, "the timeline: each resource's requests and waits"),
        ("5", KeyAction::Totals, "totals: calls by operation and by resource type"),
        ("o", KeyAction::Order, "order the list by duration, or as before"),
        ("/", KeyAction::Search, "filter the list, or search the detail"),
    ]),
    ("Move", &[
        ("↑ k", KeyAction::Up, "up"),
        ("↓ j", KeyAction::Down, "down"),
        ("PgUp ^b ^u", KeyAction::PageUp, "a page up"),
        ("PgDn ^f ^d", KeyAction::PageDown, "a page down"),
        ("Home g", KeyAction::First, "to the top"),
        ("End G", KeyAction::Last, "to the end, and follow new exchanges"),
        ("→ l", KeyAction::NextTab, "request, response, findings, timing"),
        ("← h", KeyAction::PreviousTab, "the same, backwards"),
        ("Enter", KeyAction::Open,  "open: a resource's exchanges, a finding's evidence"),
        ("Esc", KeyAction::Back, "back; clear the search or the filter"),
        ("Tab", KeyAction::NextPane, "next pane"),
        ("Shift-Tab", KeyAction::PreviousPane, "previous pane"),
        ("t", KeyAction::Terminal, "the command's pane"),
        ("z", KeyAction::Zoom, "give this pane the whole screen"),
    ]),
    ("Inspect", &[
        ("Space", KeyAction::Fold, "fold or unfold a module, repeats, headers, a body or a value"),
        ("r", KeyAction::Raw, "bodies as they were sent, or decoded"),
        ("m", KeyAction::Pin, "mark an exchange; a second mark compares them"),
        ("d", KeyAction::Diff, "compare with the marked exchange"),
        ("c", KeyAction::CopyCurl, "copy the request as curl"),
        ("y", KeyAction::CopyBody, "copy the body"),
        ("S", KeyAction::SaveCurl, "save the request as curl"),
        ("s", KeyAction::SaveBody, "save the body"),
    ]),
    ("Other", &[
        ("^l", KeyAction::Repaint, "redraw the screen"),
        ("?", KeyAction::Help, "this help"),
        ("q ^c", KeyAction::Quit, "quit"),
    ]),
];

pub fn action(key: KeyEvent) -> Option<KeyAction> {
    let name = name(key)?;
    let mut bindings = SECTIONS.iter().flat_map(|(_, bindings)| *bindings);
    let binding = bindings.find(|(keys, ..)| keys.split(' ').any(|bound| bound == name));
    binding.map(|(_, action, _)| *action)
}

/// A key as the table writes it.
pub fn name(key: KeyEvent) -> Option<String> {
    let name = match key.code {
        KeyCode::Char(letter) if key.modifiers == KeyModifiers::CONTROL => &format!("^{letter}"),
        KeyCode::Char(' ') => "Space",
        KeyCode::Char(character) => &character.to_string(),
        KeyCode::Up => "↑",
        KeyCode::Down => "↓",
        KeyCode::Left => "←",
        KeyCode::Right => "→",
        KeyCode::PageUp => "PgUp",
        KeyCode::PageDown => "PgDn",
        KeyCode::Home => "Home",
        KeyCode::End => "End",
        KeyCode::Enter => "Enter",
        KeyCode::Esc => "Esc",
        KeyCode::Tab => "Tab",
        KeyCode::BackTab => "Shift-Tab",
        KeyCode::Backspace => "Backspace",
        _ => return None,
    };
    Some(name.into())
}
