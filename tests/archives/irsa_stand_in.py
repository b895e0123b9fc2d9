"""A loopback stand-in for IRSA's asynchronous TAP service and for Sesame, with faults to order.

It follows TAP 1.1, UWS 1.0 and IRSA's known habits: `col_N` ids on fields, and errors sent with HTTP 200.
"""

import email.parser
import email.policy
import io
import re
import threading
import time
import urllib.parse
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from xml.sax.saxutils import escape

import numpy as np
import pandas as pd
from astropy.coordinates import angular_separation
from astropy.io import votable

# Some of each table's columns, as IRSA's documentation and real replies name them.
_FRAME = "ra dec mjd nb na cc_flags qi_fact saa_sep moon_masked cntr"
COLUMNS = {
    "neowiser_p1bs_psd": f"""{_FRAME} source_id scan_id frame_num ph_qual qual_frame sso_flg allwise_cntr
        w1mpro w1sigmpro w1rchi2 w1snr w2mpro w2sigmpro w2rchi2 w2snr""",
    "allwise_p3as_mep": f"""{_FRAME} source_id_mf cntr_mf cat frame_id
        w1mpro_ep w1sigmpro_ep w1rchi2_ep w2mpro_ep w2sigmpro_ep w2rchi2_ep""",
    "allwise_p3as_psd": """designation cntr source_id ra dec cc_flags var_flg ph_qual ext_flg
        w1mpro w1sigmpro w2mpro w2sigmpro w3mpro w3sigmpro w4mpro w4sigmpro""",
}
_QUERY = re.compile(
    r"SELECT (?P<columns>.+) FROM (?P<table>\w+) AS w(?:, TAP_UPLOAD\.(?P<upload>\w+) AS t)? "
    r"WHERE CONTAINS\(POINT\('ICRS', w\.ra, w\.dec\), "
    r"CIRCLE\('ICRS', (?P<ra>\S+), (?P<dec>\S+), (?P<radius>\S+)\)\) = 1"
    r"(?: AND \(w\.mjd >= (?P<start>\S+) AND w\.mjd < (?P<stop>\S+)\))?"
)
_OPENING = '<VOTABLE version="1.3" xmlns="http://www.ivoa.net/xml/VOTable/v1.3"><RESOURCE type="results">'
_CLOSING = "</RESOURCE></VOTABLE>"
ERROR_REPLY = f'{_OPENING}<INFO name="QUERY_STATUS" value="ERROR">UsageFault: BAD_REQUEST</INFO>{_CLOSING}'
WEB_PAGE = "<html><body><h1>IRSA is down for maintenance</h1></body></html>"


@dataclass
class Job:
    table: str
    positions: list
    reply: bytes
    phase: str = "PENDING"


def as_votable(table, overflows=False):
    kinds = {"f": 'datatype="double"', "i": 'datatype="long"'}
    text = 'datatype="char" arraysize="*"'
    fields = [
        f'<FIELD ID="col_{i}" name="{name}" {kinds.get(table[name].dtype.kind, text)}/>'
        for i, name in enumerate(table.columns)
    ]
    cells = [
        ["<TD/>" if pd.isna(value) else f"<TD>{escape(str(value))}</TD>" for value in table[name].tolist()]
        for name in table.columns
    ]
    rows = "\n".join(f"<TR>{''.join(row)}</TR>" for row in zip(*cells, strict=True))
    overflow = '<INFO name="QUERY_STATUS" value="OVERFLOW"/>' * overflows
    return (
        f'{_OPENING}<INFO name="QUERY_STATUS" value="OK"/><TABLE>{"".join(fields)}'
        f"<DATA><TABLEDATA>\n{rows}\n</TABLEDATA></DATA></TABLE>{overflow}{_CLOSING}"
    ).encode()


class StandIn:
    def __init__(self):
        self.url = self.resolver_url = ""
        self.tables = {name: pd.DataFrame({"ra": [], "dec": [], "mjd": []}) for name in COLUMNS}
        self.names = {}  # for the resolver
        self.row_limit = 10**9
        self.says_overflow = True
        self.refuses = lambda job: False
        self.refusal = "ERROR"  # the phase in which such a job ends
        self.holds = lambda job: False  # such a job stays EXECUTING
        self.faults = {"submit": [], "run": [], "poll": [], "result": [], "resolve": []}  # used up in order
        self.jobs, self.deleted, self.resolved, self.most_at_once = [], set(), [], 0

    def add(self, name, *tables):
        self.tables[name] = pd.concat([t for t in (self.tables[name], *tables) if len(t)], ignore_index=True)

    def submit(self, form):
        """The new job's number; None for a query that IRSA would refuse."""
        query = _QUERY.fullmatch(form["QUERY"].decode())
        if not query or query["table"] not in COLUMNS or form["LANG"] != b"ADQL":
            return None
        if query["upload"]:
            name, field = form["UPLOAD"].decode().split(",param:")
            assert name == query["upload"]
            uploaded = votable.parse_single_table(io.BytesIO(form[field])).to_table().to_pandas()
            positions = (
                uploaded[[query[axis].removeprefix("t.") for axis in ("ra", "dec")]].to_numpy().tolist()
            )
        else:
            uploaded, positions = pd.DataFrame(), [(float(query["ra"]), float(query["dec"]))]
        selected = [name.split(".") for name in query["columns"].split(", ")]
        known = {"w": COLUMNS[query["table"]].split(), "t": uploaded}
        if any(name not in known[alias] for alias, name in selected):
            return None

        table = self.tables[query["table"]]
        if query["start"]:
            table = table[(table.mjd >= float(query["start"])) & (table.mjd < float(query["stop"]))]
        sky = np.radians(table[["ra", "dec"]].to_numpy(float))
        apart = angular_separation(*np.radians(positions).T[:, :, None], *sky.T)
        target, row = np.nonzero(np.degrees(apart) <= float(query["radius"]))
        order = np.random.default_rng(0).permutation(len(row))  # IRSA's rows come in no order
        sides = {"w": table.iloc[row[order]], "t": uploaded.iloc[target[order]] if len(uploaded) else None}
        reply = pd.concat(
            [sides[alias].reindex(columns=[name]).reset_index(drop=True) for alias, name in selected], axis=1
        )
        limit = min(int(form["MAXREC"]), self.row_limit)
        job = Job(
            query["table"], positions, as_votable(reply[:limit], len(reply) > limit and self.says_overflow)
        )
        self.jobs.append(job)
        self.most_at_once = max(self.most_at_once, len(self.jobs) - len(self.deleted))
        return next(number for number, each in enumerate(self.jobs) if each is job)

    def describe(self, number):
        """The job's UWS document. Each look moves it on a phase."""
        job = self.jobs[number]
        phase = job.phase
        if phase == "QUEUED":
            job.phase = "EXECUTING"
        elif phase == "EXECUTING" and not self.holds(job):
            job.phase = self.refusal if self.refuses(job) else "COMPLETED"
        result = f'<uws:result id="result" xlink:href="{self.url}/async/{number}/results/result"/>'
        ending = {
            "COMPLETED": f"<uws:results>{result}</uws:results>",
            "ERROR": '<uws:errorSummary type="fatal"><uws:message>ORA-01652</uws:message></uws:errorSummary>',
        }
        return (
            '<?xml version="1.0"?><uws:job xmlns:uws="http://www.ivoa.net/xml/UWS/v1.0" '
            f'xmlns:xlink="http://www.w3.org/1999/xlink"><uws:jobId>{number}</uws:jobId>'
            f"<uws:phase>{phase}</uws:phase>{ending.get(phase, '')}</uws:job>"
        )


class QuietHandler(BaseHTTPRequestHandler):
    def log_message(self, *arguments):
        pass

    def send(self, body, status=200, length=0, **headers):
        """`length` is the stated one: the body's by default, and none at all if None."""
        body = body.encode() if isinstance(body, str) else body
        with suppress(ConnectionError):
            self.send_response(status)
            if length is not None:
                headers["Content-Length"] = length or len(body)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)


class _Handler(QuietHandler):
    def do_POST(self):
        service, form = self.server.service, self._form()
        if self.path == "/TAP/async":
            if not self._fault("submit"):
                number = service.submit(form)
                self.send(ERROR_REPLY) if number is None else self._redirect(number)
        elif (number := self._job("/phase")) is not None and not self._fault("run"):
            if form["PHASE"] == b"RUN" and service.jobs[number].phase == "PENDING":
                service.jobs[number].phase = "QUEUED"
            self._redirect(number)

    def do_GET(self):
        service = self.server.service
        if self.path.startswith("/sesame/SNV?"):
            name = urllib.parse.unquote(self.path.partition("?")[2])
            if not self._fault("resolve"):
                service.resolved.append(name)
                place = service.names.get(name)
                line = (
                    f"%J {place[0]:.8f} {place[1]:+.8f} = 00 00 00" if place else "#! *** Nothing found ***"
                )
                self.send(f"# {name}\t#Q1\n#=Si=Simbad, all IDs (via url):    1\n{line}\n#====Done====\n")
        elif self.path.endswith("/results/result"):
            if (number := self._job("/results/result")) is not None:
                job = service.jobs[number]
                if not self._fault("result", job.reply):
                    self.send(job.reply, 200 if job.phase == "COMPLETED" else 404)
        elif (number := self._job("")) is not None and not self._fault("poll"):
            self.send(service.describe(number))

    def do_DELETE(self):
        if (number := self._job("")) is not None:
            self.server.service.deleted.add(number)
            self.send("", 303, Location="/TAP/async")

    def _job(self, ending):
        found = re.fullmatch(rf"/TAP/async/(\d+){ending}", self.path)
        if found and int(found[1]) not in self.server.service.deleted:
            return int(found[1])
        return self.send("No such job", 404)

    def _form(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        kind = self.headers["Content-Type"]
        if not kind.startswith("multipart/"):
            return {key.decode(): value for key, value in urllib.parse.parse_qsl(body)}
        message = email.parser.BytesParser(policy=email.policy.HTTP).parsebytes(
            f"Content-Type: {kind}\r\n\r\n".encode() + body
        )
        return {
            part.get_param("name", header="content-disposition"): part.get_payload(decode=True)
            for part in message.iter_parts()
        }

    def _fault(self, stage, reply=b""):
        waiting = self.server.service.faults[stage]
        fault = waiting.pop(0) if waiting else None
        if isinstance(fault, int):
            self.send(WEB_PAGE, fault)
        elif fault == "cut off":  # with no length stated, so that only the document can show it
            self.send(reply[: reply.rindex(b"<TR>")], length=None)
        elif fault == "dropped":
            self.send(reply[: len(reply) // 2], length=len(reply) + 1)
        elif fault == "silent":
            time.sleep(1.5)
        elif fault is not None:
            self.send(fault)
        return fault is not None

    def _redirect(self, number):
        self.send("", 303, Location=f"{self.server.service.url}/async/{number}")


@contextmanager
def serving(handler, service):
    """Gives the address of a server on a free loopback port."""
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        server.service = service
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


@contextmanager
def irsa_stand_in():
    service = StandIn()
    with serving(_Handler, service) as address:
        service.url, service.resolver_url = f"{address}/TAP", f"{address}/sesame"
        yield service
