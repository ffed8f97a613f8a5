use super::Explanation;

pub const EXPLANATION: Explanation = Explanation {
    summary: "an unknown field nearly matches a known name",
    detail: "",
    example: "",
    next_step: "",
};
