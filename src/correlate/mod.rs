//! Which exchanges belong to a resource, and which field to an attribute.
