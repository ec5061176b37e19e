"""The letters whose case an engine may convert otherwise than Python, as character classes."""

RECENT_LETTERS = (
    "\u019b\u0264\u1c89\u1c8a\u2c2f\u2c5f\ua7c0-\ua7dc"
    "\U00010570-\U000105bc\U00010d50-\U00010d85\U00016ea0-\U00016ed3"
)
"""Those that have had a second case only since Unicode 14, which an engine may predate."""
EXPANDING_LETTERS = (
    "\u0149\u01f0\u0390\u03b0\u0587\u1e96-\u1e9a\u1f50\u1f52\u1f54\u1f56\u1f80-\u1faf"
    "\u1fb2-\u1fb4\u1fb6\u1fb7\u1fbc\u1fc2-\u1fc4\u1fc6\u1fc7\u1fcc\u1fd2\u1fd3\u1fd6\u1fd7"
    "\u1fe2-\u1fe4\u1fe6\u1fe7\u1ff2-\u1ff4\u1ff6\u1ff7\u1ffc\ufb00-\ufb17"
)
"""Those whose upper case has several code points, apart from the sharp s."""
NON_ASCII_LETTERS = (
    "\u00b5\u00c0-\u0587\u10a0-\u10ff\u13a0-\u13fd\u1c80-\u1cbf\u1d79-\u1d8e\u1e00-\u1ffc"
    "\u2126-\u2132\u214e\u2160-\u2184\u24b6-\u24e9\u2c00-\u2d2d\ua640-\ua7fe\uab53\uab70-\uabbf"
    "\ufb00-\ufb17\uff21-\uff3a\uff41-\uff5a\U00010400-\U000105bc\U00010c80-\U00010d85"
    "\U000118a0-\U000118df\U00016e40-\U00016ed3\U0001e900-\U0001e943"
)
"""Ranges that hold every letter beyond ASCII that has a second case."""
