"""Whom a release must credit, in the words that each asks for."""

import textwrap

from wvsdb.formats.labels.catalogues import MACHO, VSX
from wvsdb.science.lightcurve.curve import WISE
from wvsdb.store import releases
from wvsdb.store.connection import Connection
from wvsdb.store.releases import Release

# Quotations: the sentences that each source asks a publication to carry.
_WISE_REQUESTS = {
    "AllWISE Explanatory Supplement, I.6.b": (
        "This publication makes use of data products from the Wide-field Infrared Survey Explorer, which is a "
        "joint project of the University of California, Los Angeles, and the Jet Propulsion Laboratory/California "
        "Institute of Technology, and NEOWISE, which is a project of the Jet Propulsion Laboratory/California "
        "Institute of Technology. WISE and NEOWISE are funded by the National Aeronautics and Space Administration."
    ),
    "NEOWISE Explanatory Supplement, I.6.b": (
        "This publication makes use of data products from the Near-Earth Object Wide-field Infrared Survey "
        "Explorer (NEOWISE), which is a joint project of the Jet Propulsion Laboratory/California Institute of "
        "Technology and the University of California, Los Angeles. NEOWISE is funded by the National Aeronautics "
        "and Space Administration."
    ),
    "IRSA, https://irsa.ipac.caltech.edu/ack.html": (
        "This research has made use of the NASA/IPAC Infrared Science Archive, which is funded by the National "
        "Aeronautics and Space Administration and operated by the California Institute of Technology."
    ),
}
_VIZIER_REQUEST = (
    "This research has made use of the VizieR catalogue access tool, CDS, Strasbourg, France "
    "(DOI : 10.26093/cds/vizier). The original description of the VizieR service was published in 2000, "
    "A&AS 143, 23."
)
_CATALOGUE_REQUESTS = {
    VSX.origin: (
        "This research has made use of the International Variable Star Index (VSX) database, operated at AAVSO, "
        "Cambridge, Massachusetts, USA."
    ),
    MACHO.origin: (
        "This paper utilizes public domain data obtained by the MACHO Project, jointly funded by the US Department "
        "of Energy through the University of California, Lawrence Livermore National Laboratory under contract "
        "No. W-7405-Eng-48, by the National Science Foundation through the Center for Particle Astrophysics of the "
        "University of California under cooperative agreement AST-8809616, and by the Mount Stromlo and Siding "
        "Spring Observatory, part of the Australian National University."
    ),
}


def acknowledgements(conn: Connection, release: Release) -> str:
    paragraphs = [f"Acknowledgements for {release.title}", *release.warnings]
    surveys = releases.surveys(conn, release.release_id)
    if WISE in surveys:
        paragraphs.append(
            "WISE photometry: cite Wright et al. 2010 (AJ 140, 1868) and Mainzer et al. 2011 (ApJ 731, 53) and "
            "2014 (ApJ 792, 30). Its providers ask for the sentences quoted here."
        )
        paragraphs += [f'{source}: "{sentence}"' for source, sentence in _WISE_REQUESTS.items()]
    if others := [survey for survey in surveys if survey != WISE]:
        paragraphs.append(f"Photometry of other surveys, whose own terms apply: {', '.join(others)}.")
    credits = releases.label_credits(conn, release)
    if credits:
        paragraphs.append("Labels shown in the release, or used to train and test its model, come from:")
        paragraphs += [f"{each.origin}: {each.credit or 'no reference was given'}." for each in credits]
    paragraphs += [
        f'{each.origin} asks for these words: "{_CATALOGUE_REQUESTS[each.origin]}"'
        for each in credits
        if each.origin in _CATALOGUE_REQUESTS
    ]
    if any(each.downloaded for each in credits):
        paragraphs.append(f'CDS asks for these words: "{_VIZIER_REQUEST}"')
    paragraphs.append(
        f"The classes are model-labelled by wvsdb {release.wvsdb_version}, except where class_origin names a "
        "person. The method builds on Masci et al. 2014 (AJ 148, 21)."
    )
    return "\n\n".join(textwrap.fill(text, 80, break_on_hyphens=False) for text in paragraphs) + "\n"
