use super::Explanation;

pub const EXPLANATION: Explanation = Explanation {
    summary: "the API returned one value and the state holds another",
    detail: "",
    example: "",
    next_step: "",
};
