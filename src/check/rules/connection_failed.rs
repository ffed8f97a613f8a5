use super::Explanation;

pub const EXPLANATION: Explanation = Explanation {
    summary: "DNS, TCP or TLS failed, on either side",
    detail: "",
    example: "",
    next_step: "",
};
