-- The queue of a round of review, and labelling by hand. These run with the caller's rights: a labeller's.

CREATE OR REPLACE VIEW wvsdb.skipped_sources AS
SELECT source_id, created_by, created_at
FROM (
    SELECT DISTINCT ON (1) wvsdb.resolve(source_id) AS source_id, skipped, created_by, created_at
    FROM wvsdb.review_skips ORDER BY 1, skip_id DESC
) AS latest
WHERE skipped;
COMMENT ON VIEW wvsdb.skipped_sources IS 'The stars that stand skipped.';

CREATE OR REPLACE VIEW wvsdb.review_queue AS
SELECT
    p.round_id,
    p.place,
    s.source_id,
    s.name,
    p.reason,
    CASE
        WHEN l.by_person THEN 'labelled'
        WHEN s.source_id IN (SELECT source_id FROM wvsdb.skipped_sources) THEN 'skipped'
        ELSE 'waiting'
    END AS status,
    c.class AS model_class,
    c.probability AS model_probability,
    c.period_days AS model_period_days,
    l.label,
    l.label_origin
FROM wvsdb.review_rounds AS r
JOIN wvsdb.review_picks AS p USING (round_id)
CROSS JOIN LATERAL (SELECT * FROM wvsdb.sources WHERE source_id = wvsdb.resolve(p.source_id) OFFSET 0) AS s
LEFT JOIN LATERAL (SELECT * FROM wvsdb.source_labels WHERE source_id = s.source_id OFFSET 0) AS l ON true
LEFT JOIN LATERAL (
    SELECT * FROM wvsdb.classifications WHERE source_id = s.source_id ORDER BY classification_id DESC LIMIT 1
) AS c ON true
WHERE r.closed_at IS NULL;
COMMENT ON VIEW wvsdb.review_queue IS 'The stars of the open round of review. Take them in order of `place`.';
COMMENT ON COLUMN wvsdb.review_queue.status IS '`waiting`, `labelled` or `skipped`.';
COMMENT ON COLUMN wvsdb.review_queue.model_class IS 'The class that the model gives.';
COMMENT ON COLUMN wvsdb.review_queue.model_probability IS 'The model''s probability of that class.';
COMMENT ON COLUMN wvsdb.review_queue.model_period_days IS 'The period that goes with that class. [d]';

CREATE OR REPLACE FUNCTION wvsdb.label_star(
    source_id bigint, class_code text DEFAULT NULL, period_days float8 DEFAULT NULL, note text DEFAULT NULL,
    author text DEFAULT NULL)
RETURNS bigint
LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE
    known_code CONSTANT text := (
        SELECT code FROM wvsdb.classes WHERE upper(code) = upper(btrim(class_code)) ORDER BY code <> class_code LIMIT 1);
    new_id bigint;
BEGIN
    IF class_code IS NOT NULL AND known_code IS NULL THEN
        RAISE EXCEPTION 'There is no class %. Choose from %, or add a class.', quote_literal(class_code),
            (SELECT string_agg(code, ', ' ORDER BY code) FROM wvsdb.classes) USING ERRCODE = 'invalid_parameter_value';
    ELSIF source_id IS NULL OR num_nonnulls(class_code, period_days) = 0 THEN
        RAISE EXCEPTION 'A label needs a source, and a class or a period.' USING ERRCODE = 'invalid_parameter_value';
    ELSIF NOT (period_days > 0 AND period_days < 'Infinity') THEN
        RAISE EXCEPTION 'The period is %; it must be a positive number of days.', period_days
            USING ERRCODE = 'invalid_parameter_value';
    END IF;
    IF author <> CURRENT_USER THEN
        INSERT INTO wvsdb.labels (source_id, class, period_days, note, origin)
        VALUES (source_id, known_code, period_days, note, author) RETURNING label_id INTO new_id;
    ELSE
        INSERT INTO wvsdb.labels (source_id, class, period_days, note)
        VALUES (source_id, known_code, period_days, note) RETURNING label_id INTO new_id;
    END IF;
    RETURN new_id;
END
$$;
COMMENT ON FUNCTION wvsdb.label_star IS
    'Give a star a class, a period or both, and return the label''s id. Only the owner may name another author.';

CREATE OR REPLACE FUNCTION wvsdb.skip_star(source_id bigint) RETURNS void
LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
BEGIN
    INSERT INTO wvsdb.review_skips (source_id)
    SELECT s.source_id FROM wvsdb.sources AS s WHERE s.source_id = wvsdb.resolve(skip_star.source_id);
    IF NOT FOUND THEN
        RAISE EXCEPTION 'There is no source %.', source_id USING ERRCODE = 'invalid_parameter_value';
    END IF;
END
$$;
COMMENT ON FUNCTION wvsdb.skip_star IS 'Pass over a star that cannot be judged. No round picks it again.';

CREATE OR REPLACE FUNCTION wvsdb.undo_star(source_id bigint, author text DEFAULT NULL) RETURNS text
LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE
    star_id CONSTANT bigint := wvsdb.resolve(source_id);
    skipped_at CONSTANT timestamptz := (
        SELECT s.created_at FROM wvsdb.skipped_sources AS s WHERE s.source_id = star_id AND s.created_by = CURRENT_USER);
    last_label record;
BEGIN
    SELECT l.label_id, l.created_at INTO last_label FROM wvsdb.matched_labels AS l
    WHERE l.source_id = star_id AND l.kind = 'person' AND l.origin = coalesce(author, CURRENT_USER)
    ORDER BY l.label_id DESC LIMIT 1;
    IF skipped_at > coalesce(last_label.created_at, '-infinity') THEN
        INSERT INTO wvsdb.review_skips (source_id, skipped) VALUES (star_id, false);
        RETURN 'skip';
    ELSIF last_label.label_id IS NULL THEN
        RAISE EXCEPTION 'You have no label or skip of source % to take back.', source_id
            USING ERRCODE = 'invalid_parameter_value';
    ELSIF author <> CURRENT_USER THEN
        INSERT INTO wvsdb.labels (supersedes, origin) VALUES (last_label.label_id, author);
    ELSE
        INSERT INTO wvsdb.labels (supersedes) VALUES (last_label.label_id);
    END IF;
    RETURN 'label';
END
$$;
COMMENT ON FUNCTION wvsdb.undo_star IS 'Take back your last label or skip of a star, and say which it was.';

CREATE OR REPLACE VIEW wvsdb.disputed_labels AS
SELECT s.source_id, s.name, l.label, l.label_origin,
    (r.probabilities ->> coalesce(k.parent, k.code))::float8 AS label_probability,
    r.class, r.probability, r.period_days, r.sample
FROM wvsdb.source_labels AS l
JOIN wvsdb.labels AS given ON given.label_id = l.label_id AND given.kind = 'catalogue'
JOIN wvsdb.classes AS k ON k.code = l.label
JOIN wvsdb.current_results AS r ON r.source_id = l.source_id
JOIN wvsdb.sources AS s ON s.source_id = l.source_id
WHERE r.class NOT IN (coalesce(k.parent, k.code), 'unknown') AND r.probabilities ? coalesce(k.parent, k.code);
COMMENT ON VIEW wvsdb.disputed_labels IS
    'Catalogue labels of a class that the model knows, where it gives another. It judges a training star out of bag.';
COMMENT ON COLUMN wvsdb.disputed_labels.label_probability IS 'The model''s probability of the label''s class.';
