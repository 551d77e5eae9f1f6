-- index the items
CREATE INDEX item_by_product ON item(product, quantity);

-- gather statistics
ANALYZE;

-- define the value of a sale
CREATE VIEW sale_value AS
SELECT s.id, s.customer, s.placed, sum(i.quantity * p.price) AS value
FROM sale s JOIN item i ON i.sale = s.id JOIN product p ON p.id = i.product GROUP BY s.id;

-- revenue by month
SELECT strftime('%Y-%m', placed, 'unixepoch') AS month, count(*), round(sum(value), 2), avg(value)
FROM sale_value GROUP BY month ORDER BY month;

-- best cities
SELECT c.city, count(DISTINCT c.id), printf('%,d', sum(v.value)) FROM customer c JOIN sale_value v ON v.customer = c.id
GROUP BY c.city HAVING count(*) > 2 ORDER BY sum(v.value) DESC, c.city LIMIT 200;

-- running totals and ranks
SELECT customer, rank() OVER by_date, placed - lag(placed) OVER by_date,
       sum(length(note)) OVER (by_date ROWS 3 PRECEDING)
FROM sale WINDOW by_date AS (PARTITION BY customer ORDER BY placed, id);

-- chains of referrals
WITH RECURSIVE chain(id, depth, path) AS (
    SELECT id, 0, name FROM customer WHERE referrer IS NULL
    UNION ALL
    SELECT c.id, depth + 1, path || '/' || c.name FROM chain JOIN customer c ON c.referrer = chain.id)
SELECT depth, count(*), max(path) FROM chain GROUP BY depth;

-- search the notes
SELECT sum(note LIKE '%ing%ent%'), sum(note GLOB '*[qz]*on.*'), sum(instr(lower(note), 'pro')),
       max(replace(substr(note, 5, 30), 'e', 'EE')), min(hex(trim(note, '. ')))
FROM sale;

-- products by their details
SELECT details ->> 'colour' AS colour, sum(size.value), json_group_array(details -> '$.weight')
FROM product, json_each(details, '$.sizes') AS size GROUP BY colour ORDER BY 2 DESC, 1;

-- bought together
SELECT a.product, b.product, count(*) AS times FROM item a JOIN item b ON a.sale = b.sale AND a.product < b.product
GROUP BY 1, 2 ORDER BY times DESC, 1, 2 LIMIT 100;

-- customers with no large order
SELECT name FROM customer c
WHERE NOT EXISTS (SELECT 1 FROM sale s JOIN item i ON i.sale = s.id WHERE s.customer = c.id AND i.quantity > 3)
EXCEPT SELECT word FROM tag UNION SELECT city FROM customer WHERE id IN (SELECT referrer FROM customer);

-- stock against demand
SELECT p.id, CASE WHEN stock < 0 THEN 'short' WHEN stock BETWEEN 0 AND 900 THEN 'low' ELSE 'fine' END,
       coalesce(sum(quantity), 0) * price / 7
FROM product p LEFT JOIN item ON product = p.id GROUP BY p.id;

-- sort the notes
SELECT id FROM sale ORDER BY note COLLATE NOCASE DESC, id;

-- rewrite some notes
UPDATE sale SET note = upper(note) || date(placed, 'unixepoch', '+1 month'), placed = placed + 60 WHERE id % 3 = 0;

-- drop old sales
DELETE FROM sale WHERE placed < 1620000000;

-- add a column
ALTER TABLE customer ADD COLUMN tier INTEGER DEFAULT 0;

-- fill it
UPDATE customer SET tier = (SELECT count(*) FROM sale WHERE sale.customer = customer.id) RETURNING tier;

-- compact
VACUUM;

-- check
PRAGMA integrity_check;
