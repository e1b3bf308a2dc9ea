-- A difference is a finding once its deadline has run out. A failed job has none.

CREATE VIEW judged AS
SELECT *, finding <> 'dead_job' AND (
    coalesce(due > getvariable('as_of'), false)
    OR EXISTS (FROM changing WHERE source_document_id = id)
) AS is_settling
FROM differences
WHERE finding = 'dead_job' OR NOT EXISTS (FROM unclear WHERE source_document_id = id);

CREATE TABLE findings AS
SELECT finding, coalesce(id, '') AS id, chunks, detail FROM judged WHERE NOT is_settling;

CREATE VIEW settling AS FROM judged WHERE is_settling;
