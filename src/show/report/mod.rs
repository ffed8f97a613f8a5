//! Output that is not interactive.

pub mod audit;
pub mod bug_report;
pub mod diff;
pub mod experiment;
pub mod html;
pub mod ignore;
pub mod json;
pub mod junit;
pub mod listing;
pub mod manual;
pub mod markdown;
pub mod replay;
pub mod reproduction;
pub mod sarif;
mod suite;
pub mod text;
pub mod totals;
