use super::Explanation;

pub const EXPLANATION: Explanation = Explanation {
    summary: "a value breaks an enum, range, length, pattern or other constraint",
    detail: "",
    example: "",
    next_step: "",
};
