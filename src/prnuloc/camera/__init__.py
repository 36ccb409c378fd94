"""Camera models: enrolment, storage, alignment and identification."""
