"""The module that pytest imports. Any version of Python can parse it.

The plugin is compiled under a name that is no file's, so that coverage.py does not measure it.
"""

import pkgutil
import sys

if sys.hexversion >= 0x03080000:
    exec(compile(pkgutil.get_data(__name__, "plugin.py") or b"", "<dobara>", "exec"))
