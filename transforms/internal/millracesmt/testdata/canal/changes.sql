SET time_zone = '+08:00'
SET timestamp = 1700000000
CREATE TABLE shop.gone (id INT PRIMARY KEY)
ALTER TABLE shop.gone ADD COLUMN note TEXT
TRUNCATE TABLE `shop`.`gone`
DROP TABLE shop.gone
CREATE TABLE shop.wide (id INT, shard SMALLINT, tiny TINYINT, flag TINYINT(1), medium MEDIUMINT, big BIGINT, tiny_u TINYINT UNSIGNED, small_u SMALLINT UNSIGNED, int_u INT UNSIGNED, big_u BIGINT UNSIGNED, price DECIMAL(12,4), whole DECIMAL(30,0), single FLOAT, twice DOUBLE, one_bit BIT(1), bits BIT(12), code CHAR(4), title VARCHAR(40) DEFAULT 'none', body TEXT, raw VARBINARY(8), fixed BINARY(2), picture BLOB, size ENUM('s','m,l','xl'), tags SET('a','b','c'), extra JSON, born YEAR, day DATE, clock TIME, clock3 TIME(3), local DATETIME, local3 DATETIME(3), local6 DATETIME(6), instant TIMESTAMP NULL, instant6 TIMESTAMP(6) NULL, PRIMARY KEY (id, shard))
INSERT INTO shop.wide VALUES (1, 2, -3, 1, -8388608, -9223372036854775808, 5, 6, 7, 8, -12.5, 123456789012345678901234567890, 1.1, 1e21, 1, 2050, 'ab', '订单 "x"', 'line\nbreak', x'00ff80', x'4142', x'c3a9', 'm,l', 'a,c', '{"a": [1, true], "b": "x,y:\\",z"}', 2024, '2024-02-29', '-838:59:59', '01:02:03.040', '1969-12-31 23:59:59', '2024-01-02 03:04:05.100', '9999-12-31 23:59:59.000001', '2024-06-01 07:00:00', '2024-06-01 07:00:00.120000')
INSERT INTO shop.wide (id, shard, title) VALUES (2, 2, NULL)
INSERT INTO shop.wide (id, shard, tiny_u, small_u, int_u, big_u, price, one_bit, size, tags, clock3, local3, instant6) VALUES (3, 2, 255, 65535, 4294967295, 18446744073709551615, 0.0001, 0, 'xl', '', '-00:00:00.500', '2024-01-02 03:04:05', '2024-06-01 07:00:00')
UPDATE shop.wide SET price = 3.0625, title = NULL, local = '2000-01-01 00:00:00' WHERE id = 1
UPDATE shop.wide SET title = 'now set' WHERE id = 2
DELETE FROM shop.wide WHERE id = 3
