"""`spillway tune`: what each cutoff would save and lose, and how large a spool a burst needs."""
