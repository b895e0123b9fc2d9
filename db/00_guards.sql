-- `wvsdb init` runs these files in name order, in one transaction, after the migrations. Each can be
-- run again, and none drops anything, so users' own views and grants survive an upgrade.
-- They run with search_path = pg_catalog, <q3c's schema>, pg_temp, which FROM CURRENT pins to a function.

CREATE OR REPLACE FUNCTION wvsdb.refuse_change() RETURNS trigger
LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
BEGIN
    RAISE EXCEPTION '% is not allowed on wvsdb.%: its rows are history.', TG_OP, TG_TABLE_NAME
        USING ERRCODE = 'restrict_violation', HINT = 'Add a new row instead.';
END
$$;

DO $$
DECLARE
    history text;
BEGIN
    FOREACH history IN ARRAY ARRAY[
        'classifications', 'label_imports', 'labels', 'model_files', 'model_promotions', 'model_samples', 'model_saves',
        'model_versions', 'photometry_versions', 'review_picks', 'review_skips', 'splits'
    ] LOOP
        EXECUTE format(
            'CREATE OR REPLACE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON wvsdb.%I '
            'FOR EACH STATEMENT EXECUTE FUNCTION wvsdb.refuse_change()', history);
    END LOOP;
END
$$;

-- Superseded photometry and features are deleted, but never edited.
CREATE OR REPLACE TRIGGER immutable BEFORE UPDATE OR TRUNCATE ON wvsdb.photometry
FOR EACH STATEMENT EXECUTE FUNCTION wvsdb.refuse_change();
CREATE OR REPLACE TRIGGER immutable BEFORE UPDATE OR TRUNCATE ON wvsdb.measurements
FOR EACH STATEMENT EXECUTE FUNCTION wvsdb.refuse_change();
