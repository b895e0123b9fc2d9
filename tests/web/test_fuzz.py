from tests.fuzzing import mutations

SEARCH = {
    "q": "12:30:00 -45:30:00",
    "radius": "2.5",
    "unit": "arcmin",
    "class": "RR",
    "pmin": "0.1",
    "pmax": "10",
}
SEARCH |= {"probmin": "0.5", "verdict": "secure", "sort": "period", "after": "0.5,12"}
CONE = {"RA": "187.5", "DEC": "-45.5", "SR": "0.1", "VERB": "2", "MAXREC": "10"}


def test_damaged_parameters_are_never_a_server_error(client):
    for address, good in (("/", SEARCH), ("/scs", CONE)):
        assert client.get(address, params=good).status_code == 200
        for name, value in good.items():
            for case in mutations([value], 6):
                assert client.get(address, params=good | {name: case}).status_code in (200, 400, 414), (
                    name,
                    case,
                )
