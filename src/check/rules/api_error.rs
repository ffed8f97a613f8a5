use super::Explanation;

pub const EXPLANATION: Explanation = Explanation {
    summary: "a failure that mattered, also inside a 200 or at the end of polling",
    detail: "",
    example: "",
    next_step: "",
};
