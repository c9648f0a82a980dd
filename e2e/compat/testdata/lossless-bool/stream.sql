CREATE TABLE flags (id INT PRIMARY KEY, ok BOOL);
INSERT INTO flags VALUES (1, 1);
-- compat: sync
INSERT INTO flags VALUES (2, 2);
