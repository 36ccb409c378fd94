"""From probability maps at several scales to one decision."""
