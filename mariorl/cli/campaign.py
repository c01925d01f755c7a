def campaign() -> None:
    pass
