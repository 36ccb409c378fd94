"""Parts of the methods that users can call on their own data."""
