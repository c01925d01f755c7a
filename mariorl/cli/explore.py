def explore() -> None:
    pass
