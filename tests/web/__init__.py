"""A package, so that its one browser is closed before other tests need the thread's event loop."""
