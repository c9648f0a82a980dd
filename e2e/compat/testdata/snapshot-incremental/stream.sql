UPDATE items SET name = 'screw' WHERE id = 3;
INSERT INTO signals VALUES ('again', 'execute-snapshot', '{"data-collections": ["shop.items", "shop.vacant"]}');
-- compat: await "id":"again","type":"COMPLETED"
UPDATE items SET price = 1 WHERE id = 2;
