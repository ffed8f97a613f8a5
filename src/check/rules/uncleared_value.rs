use super::Explanation;

pub const EXPLANATION: Explanation = Explanation {
    summary: "removed from the configuration, left out of the update, still there",
    detail: "",
    example: "",
    next_step: "",
};
