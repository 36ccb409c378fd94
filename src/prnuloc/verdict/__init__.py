"""From clues to tested regions, and from those to a verdict."""
