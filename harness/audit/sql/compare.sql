-- The tables that the findings read. A row stands for `copies` chunks that are alike.

CREATE VIEW chunks AS
SELECT
    source_document_id AS id,
    source_version AS version,
    content_hash,
    readers,
    pipeline_version AS pipeline,
    chunk_id AS keys,
    copies,
    deleted_at IS NULL AND NOT has_passed(valid_to) AS is_live,
    recent(least(deleted_at, valid_to)) AS closed_at
FROM chunk_groups;

-- Each document beside its live chunks.
CREATE TABLE served AS
SELECT
    documents.* EXCLUDE (content_hash, readers, title),
    chunks.copies,
    chunks.version AS chunk_version,
    chunks.pipeline AS chunk_pipeline,
    -- Where nothing has a version, there is only one.
    NOT getvariable('versioned') OR documents.version IS NULL
        OR chunks.version IS NOT DISTINCT FROM documents.version AS is_current,
    chunks.content_hash <> documents.content_hash
        AND lower(chunks.content_hash) <> lower(documents.content_hash) AS has_other_hash,
    CASE WHEN getvariable('has_readers')
        THEN readers_only_in(chunks.readers, documents.readers) END AS extra_readers,
    CASE WHEN getvariable('has_readers')
        THEN readers_only_in(documents.readers, chunks.readers) END AS absent_readers
FROM chunks JOIN documents USING (id)
WHERE chunks.is_live;

CREATE TABLE unserved AS FROM documents ANTI JOIN served USING (id);

-- How many live chunks of a version repeat another. Only suspects are taken apart to count them.
CREATE TABLE repeats AS
WITH suspects AS (
    SELECT id, version FROM chunks WHERE is_live AND keys IS NOT NULL
    GROUP BY ALL HAVING count(*) > 1 OR bool_or(list_unique(keys) < len(keys))
), counted AS (
    SELECT id, version, key, count(*) - 1 AS extra
    FROM (
        SELECT id, version, unnest(keys) AS key FROM chunks
        WHERE is_live AND EXISTS (
            FROM suspects
            WHERE suspects.id = chunks.id AND suspects.version IS NOT DISTINCT FROM chunks.version
        )
    )
    GROUP BY ALL
)
SELECT id, version, sum(extra) AS extra FROM counted WHERE extra > 0 GROUP BY ALL;
