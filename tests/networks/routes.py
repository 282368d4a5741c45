"""Evidence that a test took the route that it was written for."""


def spy(monkeypatch, owner, name, results=None):
    """Return a list that gains an entry, the result in a tuple, at each call of `owner.name`."""
    results = [] if results is None else results
    original = getattr(owner, name)

    def noting(*arguments, **options):
        result = original(*arguments, **options)
        results.append((result,))
        return result

    monkeypatch.setattr(owner, name, noting)
    return results
