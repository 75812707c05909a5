"""The standard codes and English names of countries, languages, currencies and American states."""

from collections.abc import Mapping
from functools import cache

_STATES = """AL Alabama, AK Alaska, AZ Arizona, AR Arkansas, CA California, CO Colorado,
CT Connecticut, DE Delaware, DC District of Columbia, FL Florida, GA Georgia, HI Hawaii, ID Idaho,
IL Illinois, IN Indiana, IA Iowa, KS Kansas, KY Kentucky, LA Louisiana, ME Maine, MD Maryland,
MA Massachusetts, MI Michigan, MN Minnesota, MS Mississippi, MO Missouri, MT Montana, NE Nebraska,
NV Nevada, NH New Hampshire, NJ New Jersey, NM New Mexico, NY New York, NC North Carolina,
ND North Dakota, OH Ohio, OK Oklahoma, OR Oregon, PA Pennsylvania, PR Puerto Rico, RI Rhode Island,
SC South Carolina, SD South Dakota, TN Tennessee, TX Texas, UT Utah, VT Vermont, VA Virginia,
WA Washington, WV West Virginia, WI Wisconsin, WY Wyoming"""
_OTHER_NAMES = {"United States of America": "US", "Great Britain": "GB", "UAE": "AE"}


@cache
def code_lists() -> list[dict[str, str]]:
    """Each maps the codes and names of one standard to their codes. Most come from the CLDR."""
    from babel import Locale
    from babel.core import get_global

    english = Locale("en")
    old_codes = get_global("territory_aliases").items()
    countries = {old: new[0] for old, new in old_codes if len(new) == 1 and old.isalpha()}
    languages = {old: new for old, new in get_global("language_aliases").items() if len(new) == 2}
    states = dict(each.strip().split(" ", 1) for each in _STATES.split(","))
    return [
        _by_code_and_name(english.territories) | countries | _OTHER_NAMES,
        _by_code_and_name(english.languages) | languages,
        _by_code_and_name(english.currencies),
        _by_code_and_name(states),
    ]


def _by_code_and_name(names: Mapping[str, str]) -> dict[str, str]:
    return {each: code for code, name in names.items() if code.isalpha() for each in (code, name)}
