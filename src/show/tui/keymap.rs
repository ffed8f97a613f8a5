//! Which key does what. The help screen is made from the same table.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Action {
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

impl Action {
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
pub type Binding = (&'static str, Action, &'static str);

#[rustfmt::skip]
pub const SECTIONS: &[(&str, &[Binding])] = &[
    ("Find the fault", &[
        ("n", Action::Next, "next finding, or next match of a search"),
        ("N", Action::Previous, "previous finding or match"),
        ("e", Action::Evidence, "the same finding's next piece of evidence"),
        ("1", Action::Exchanges, "exchanges"),
        ("2", Action::Findings, "findings, and what was checked"),
        ("3", Action::Resources, "resources: their state, findings and values"),
        ("4", Action::Timeline, "the timeline: each resource's requests and waits"),
        ("o", Action::Order, "order the list by duration, or as before"),
        ("/", Action::Search, "filter the list, or search the detail"),
    ]),
    ("Move", &[
        ("↑ k", Action::Up, "up"),
        ("↓ j", Action::Down, "down"),
        ("PgUp ^b ^u", Action::PageUp, "a page up"),
        ("PgDn ^f ^d", Action::PageDown, "a page down"),
        ("Home g", Action::First, "to the top"),
        ("End G", Action::Last, "to the end, and follow new exchanges"),
        ("→ l", Action::NextTab, "request, response, findings, timing"),
        ("← h", Action::PreviousTab, "the same, backwards"),
        ("Enter", Action::Open,  "open: a resource's exchanges, a finding's evidence"),
        ("Esc", Action::Back, "back; clear the search or the filter"),
        ("Tab", Action::NextPane, "next pane"),
        ("Shift-Tab", Action::PreviousPane, "previous pane"),
        ("t", Action::Terminal, "the command's pane"),
        ("z", Action::Zoom, "give this pane the whole screen"),
    ]),
    ("Inspect", &[
        ("Space", Action::Fold, "fold or unfold repeats, headers, a body or a long value"),
        ("r", Action::Raw, "bodies as they were sent, or decoded"),
        ("m", Action::Pin, "mark an exchange; a second mark compares them"),
        ("d", Action::Diff, "compare with the marked exchange"),
        ("c", Action::CopyCurl, "copy the request as curl"),
        ("y", Action::CopyBody, "copy the body"),
        ("S", Action::SaveCurl, "save the request as curl"),
        ("s", Action::SaveBody, "save the body"),
    ]),
    ("Other", &[
        ("^l", Action::Repaint, "redraw the screen"),
        ("?", Action::Help, "this help"),
        ("q ^c", Action::Quit, "quit"),
    ]),
];

pub fn action(key: KeyEvent) -> Option<Action> {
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
