"""The names of months and weekdays in the main European languages, without their accents."""

from collections import defaultdict

# English, German, French, Spanish, Italian, Portuguese, Dutch, Swedish, Danish, Norwegian, Polish
_NAMES = {
    "jan": "january januar janner janvier enero gennaio janeiro januari styczen stycznia",
    "feb": "february februar fevrier febrero febbraio fevereiro februari luty lutego",
    "mar": "march marz maerz mrz mars marzo marco maart mrt marts marzec marca",
    "apr": "april avril abril aprile kwiecien kwietnia",
    "may": "may mai mayo maggio maio mei maj maja",
    "jun": "june juni juin junio giugno junho czerwiec czerwca",
    "jul": "july juli juillet julio luglio julho lipiec lipca",
    "aug": "august aout agosto augustus augusti sierpien sierpnia",
    "sep": "september septembre septiembre setiembre settembre setembro wrzesien wrzesnia",
    "oct": "october oktober octobre octubre ottobre outubro pazdziernik pazdziernika",
    "nov": "november novembre noviembre novembro listopad listopada",
    "dec": "december dezember decembre diciembre dicembre dezembro desember grudzien grudnia",
}
_SHORTEST = 3  # letters of an abbreviation

WEEKDAY = (
    r"(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*|\p{L}+(?:tag|dag(?: den)?|-feira)"
    r"|mittwoch|sonnabend|dimanche"
    r"|(?:lun|mar|mercre|jeu|vendre|same|lune|marte|mercole|giove|vener)di"
    r"|poniedzia.ek|wtorek|sroda|czwartek|piatek|sobota|niedziela"
    r"|lunes|martes|miercoles|jueves|viernes|saba[dt]o|domingo|domenica"
)


def _abbreviations() -> dict[str, str]:
    months = defaultdict(set)
    for month, names in _NAMES.items():
        for name in names.split():
            for length in range(_SHORTEST, len(name) + 1):
                months[name[:length]].add(month)
    return {start: own.pop() for start, own in months.items() if len(own) == 1}


MONTHS = _abbreviations()  # any start of a name that fits one month only, and that month in English
