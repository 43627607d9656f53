import re
from collections import Counter
from pathlib import Path

import eros


def test_no_class_name_is_used_twice_but_the_one_that_twistd_asks_for():
    source = "".join(path.read_text("utf-8") for path in Path(eros.__file__).parent.rglob("*.py"))
    names = Counter(re.findall(r"^ *class _?(\w+)[(:]", source, re.MULTILINE))
    assert [name for name, count in names.items() if count > 1] == ["Options"]
