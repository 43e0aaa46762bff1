"""Look behind an exception that a library has wrapped."""


def causes(error: BaseException) -> list[BaseException]:
    """The error, then what caused it, and so on down to the root."""
    chain = [error]
    while (cause := chain[-1].__cause__ or chain[-1].__context__) and cause not in chain:
        chain.append(cause)
    return chain
