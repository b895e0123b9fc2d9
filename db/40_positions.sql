-- Positions on the sky: checking, reading and converting them.
-- A function body that is not a string is bound to its objects when it is created, so it needs no
-- search_path, and the planner can inline it.

CREATE OR REPLACE FUNCTION wvsdb.is_on_the_sky(longitude_deg float8, latitude_deg float8) RETURNS boolean
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN (longitude_deg BETWEEN -360 AND 360 AND latitude_deg BETWEEN -90 AND 90) IS TRUE;

CREATE OR REPLACE FUNCTION wvsdb.refuse_position(longitude_deg float8, latitude_deg float8, place text DEFAULT '')
RETURNS void
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE SET search_path FROM CURRENT AS $$
BEGIN
    RAISE EXCEPTION 'The position (%, %)% is not on the sky.',
        coalesce(longitude_deg::text, 'NULL'), coalesce(latitude_deg::text, 'NULL'), place
        USING ERRCODE = 'invalid_parameter_value',
            HINT = 'Give degrees: right ascension or l first, then declination or b from -90 to 90.';
END
$$;

CREATE OR REPLACE FUNCTION wvsdb.checked_radius(radius_arcsec float8) RETURNS float8
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE SET search_path FROM CURRENT AS $$
BEGIN
    IF (radius_arcsec >= 0 AND radius_arcsec <> 'NaN') IS NOT TRUE THEN
        RAISE EXCEPTION 'radius_arcsec is %; it must be zero or more.', coalesce(radius_arcsec::text, 'NULL')
            USING ERRCODE = 'invalid_parameter_value';
    END IF;
    RETURN least(radius_arcsec, 180 * 3600);
END
$$;

CREATE OR REPLACE FUNCTION wvsdb.wrap_longitude(longitude_deg float8) RETURNS float8
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN CASE
    WHEN longitude_deg >= 360 THEN longitude_deg - 360
    WHEN longitude_deg >= 0 THEN longitude_deg
    WHEN longitude_deg + 360 < 360 THEN longitude_deg + 360
    WHEN longitude_deg < 0 THEN 0  -- so little below zero that adding 360 rounds to 360
END;

CREATE OR REPLACE FUNCTION wvsdb.from_galactic(l_deg float8, b_deg float8, OUT ra float8, OUT "dec" float8)
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE SET search_path FROM CURRENT AS $$
DECLARE
    -- The Hipparcos catalogue's definition: the Galactic pole in ICRS, and l of the celestial pole.
    pole_ra CONSTANT float8 := 192.85948;
    pole_dec CONSTANT float8 := 27.12825;
    celestial_pole_l CONSTANT float8 := 122.93192;
    x float8;
    y float8;
    z float8;
BEGIN
    IF NOT wvsdb.is_on_the_sky(l_deg, b_deg) THEN
        PERFORM wvsdb.refuse_position(l_deg, b_deg);
    END IF;
    x := cosd(pole_dec) * sind(b_deg) - sind(pole_dec) * cosd(b_deg) * cosd(celestial_pole_l - l_deg);
    y := cosd(b_deg) * sind(celestial_pole_l - l_deg);
    z := sind(pole_dec) * sind(b_deg) + cosd(pole_dec) * cosd(b_deg) * cosd(celestial_pole_l - l_deg);
    ra := wvsdb.wrap_longitude(pole_ra + atan2d(y, x));
    "dec" := atan2d(z, sqrt(x * x + y * y));
END
$$;
COMMENT ON FUNCTION wvsdb.from_galactic IS 'ICRS right ascension and declination of a Galactic position, in degrees.';

CREATE OR REPLACE FUNCTION wvsdb.parse_position(position_text text, OUT ra float8, OUT "dec" float8)
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE SET search_path FROM CURRENT AS $$
DECLARE
    -- Text pasted from a paper has typographic minus signs, primes and spaces.
    plain CONSTANT text := btrim(translate(
        lower(left(position_text, 200)), E'\u2212\u2013\u2032\u2019\u2033\u201d\u00a0\t\r\n', '--''''""    '));
    part text[];
BEGIN
    part := regexp_match(plain, '^([-+]?\d+(?:\.\d*)?)[d°]?(?: *, *| +|(?=[-+]))([-+]?\d+(?:\.\d*)?)[d°]?$');
    IF part IS NOT NULL THEN
        IF NOT wvsdb.is_on_the_sky(part[1]::float8, part[2]::float8) THEN
            PERFORM wvsdb.refuse_position(part[1]::float8, part[2]::float8);
        END IF;
        ra := wvsdb.wrap_longitude(part[1]::float8);
        "dec" := part[2];
        RETURN;
    END IF;

    part := coalesce(
        regexp_match(plain,
            '^(\d\d?)[h: ] *(\d\d?)[m: ] *(\d\d?(?:\.\d*)?)s?(?: *, *| +|(?=[-+]))'
            '([-+]?) ?(\d\d?)[d°: ] *(\d\d?)[m'': ] *(\d\d?(?:\.\d*)?)(?:s|"|'''')?$'),
        regexp_match(plain, '^[a-z0-9-]*[ _]?j(\d\d)(\d\d)(\d\d(?:\.\d+)?)([-+])(\d\d)(\d\d)(\d\d(?:\.\d+)?)$'));
    IF part IS NULL THEN
        RETURN;
    END IF;
    ra := 15 * (part[1]::float8 + part[2]::float8 / 60 + part[3]::float8 / 3600);
    -- The sign is read apart from the degrees, or -00 30 00 would lose it.
    "dec" := (part[4] || '1')::float8 * (part[5]::float8 + part[6]::float8 / 60 + part[7]::float8 / 3600);
    IF part[1]::int > 23 OR abs("dec") > 90
        OR greatest(part[2]::int, part[6]::int) > 59 OR greatest(part[3]::float8, part[7]::float8) > 60
    THEN
        RAISE EXCEPTION 'The position "%" is not on the sky.', position_text
            USING ERRCODE = 'invalid_parameter_value',
                HINT = 'Hours run to 23, degrees of declination to 90, and minutes and seconds to 59.';
    END IF;
    ra := wvsdb.wrap_longitude(ra);
END
$$;
COMMENT ON FUNCTION wvsdb.parse_position IS
    'Degrees from a sexagesimal or decimal position, or a J2000 designation. NULLs if the text is none of these.';
