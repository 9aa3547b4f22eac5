"""The steps of a session, from the symptoms to a verified fix."""
