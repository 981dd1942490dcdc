"""Numbers and curves as short text."""

import math
from collections.abc import Sequence

_BARS = "▁▂▃▄▅▆▇█"


def duration(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    if minutes >= 60:
        return f"{minutes // 60} h {minutes % 60} min"
    return f"{minutes} min {rest} s".removesuffix(" 0 s") if seconds >= 99.5 else f"{seconds:.0f} s"


def probability(log_prob: float) -> str:
    """Worked out from the log, since a long text's probability is too small for a float."""
    if log_prob > math.log(1e-3):
        return f"{math.exp(log_prob):.3g}"
    exponent, fraction = divmod(log_prob / math.log(10), 1)
    mantissa, carry = f"{10**fraction:.2e}".split("e")
    return f"{mantissa}e{int(exponent) + int(carry)}"


def sparkline(values: Sequence[float], width: int = 30) -> str:
    """A loss curve. The scale is logarithmic above the best value, or the end would look flat."""
    if len(values) > width:
        values = [values[i * (len(values) - 1) // (width - 1)] for i in range(width)]
    floor = 0.97 * min(values, default=0) - 1e-6
    heights = [math.log((value - floor) / (min(values) - floor)) for value in values]
    top = max(heights, default=0) or 1
    return "".join(_BARS[round(height / top * (len(_BARS) - 1))] for height in heights)
