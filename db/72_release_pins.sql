-- Deleting photometry that nothing needs, and never what a release pins.
--
-- A release that is being made pins rows that no other transaction can see yet. It therefore holds advisory
-- lock 0x77760009 (`Lock.RELEASE`) from before its snapshot until it commits, and whoever deletes shares that lock.

CREATE OR REPLACE FUNCTION wvsdb.prune_photometry(source_ids bigint[]) RETURNS void
LANGUAGE plpgsql SET search_path FROM CURRENT SET enable_seqscan = off SET jit = off AS $$
BEGIN
    -- Workers never wait for a release, which prunes for them when it is done.
    IF NOT pg_try_advisory_xact_lock_shared(x'77760009'::int, 0) THEN
        RETURN;
    END IF;
    DELETE FROM wvsdb.photometry AS old
    WHERE old.source_id = ANY (source_ids)
        AND (EXISTS (SELECT FROM wvsdb.source_redirects WHERE source_id = old.source_id OFFSET 0) OR EXISTS (
            SELECT FROM wvsdb.photometry AS newer JOIN wvsdb.current_results AS r USING (source_id)
            WHERE (newer.source_id, newer.survey, newer.band) = (old.source_id, old.survey, old.band)
                AND newer.photometry_version > old.photometry_version
                AND newer.photometry_version <= r.photometry_version
            OFFSET 0))
        AND NOT EXISTS (
            SELECT FROM wvsdb.release_photometry AS pin
            WHERE (pin.source_id, pin.survey, pin.band, pin.photometry_version)
                = (old.source_id, old.survey, old.band, old.photometry_version)
            OFFSET 0);
END
$$;

CREATE OR REPLACE FUNCTION wvsdb.keep_pinned_rows() RETURNS trigger
LANGUAGE plpgsql SET search_path FROM CURRENT SET enable_seqscan = off SET jit = off AS $$
DECLARE
    pinned_by int;
BEGIN
    PERFORM pg_advisory_xact_lock_shared(x'77760009'::int, 0);
    IF TG_TABLE_NAME = 'photometry' THEN
        SELECT release_id INTO pinned_by FROM wvsdb.release_photometry
        WHERE (source_id, survey, band, photometry_version) = (OLD.source_id, OLD.survey, OLD.band, OLD.photometry_version);
    ELSE
        SELECT release_id INTO pinned_by FROM wvsdb.release_stars JOIN wvsdb.releases USING (release_id)
        WHERE (source_id, photometry_version, feature_version) = (OLD.source_id, OLD.photometry_version, OLD.feature_version);
    END IF;
    IF FOUND THEN
        RAISE EXCEPTION 'DELETE is not allowed on wvsdb.% for source %: release % needs the row.',
            TG_TABLE_NAME, OLD.source_id, (SELECT release FROM wvsdb.releases WHERE release_id = pinned_by)
            USING ERRCODE = 'restrict_violation';
    END IF;
    RETURN OLD;
END
$$;
CREATE OR REPLACE TRIGGER keep_pinned_rows BEFORE DELETE ON wvsdb.photometry
FOR EACH ROW EXECUTE FUNCTION wvsdb.keep_pinned_rows();
CREATE OR REPLACE TRIGGER keep_pinned_rows BEFORE DELETE ON wvsdb.measurements
FOR EACH ROW EXECUTE FUNCTION wvsdb.keep_pinned_rows();

-- A release pins the newest row of each series up to its star's version, so a backdated row would change it.
CREATE OR REPLACE FUNCTION wvsdb.refuse_backdated_rows() RETURNS trigger
LANGUAGE plpgsql SET search_path FROM CURRENT SET enable_seqscan = off SET jit = off AS $$
BEGIN
    IF EXISTS (
        SELECT FROM wvsdb.release_stars WHERE source_id = NEW.source_id AND photometry_version >= NEW.photometry_version
    ) THEN
        RAISE EXCEPTION 'INSERT is not allowed on wvsdb.photometry for version % of source %: a release has frozen it.',
            NEW.photometry_version, NEW.source_id USING ERRCODE = 'restrict_violation';
    END IF;
    RETURN NULL;
END
$$;
CREATE OR REPLACE TRIGGER refuse_backdated_rows AFTER INSERT ON wvsdb.photometry
FOR EACH ROW EXECUTE FUNCTION wvsdb.refuse_backdated_rows();
