BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS stock (
    sku TEXT PRIMARY KEY,
    name TEXT NOT NULL,
    on_hand INTEGER NOT NULL,
    reorder_at INTEGER NOT NULL,
    kilograms REAL NOT NULL
);
INSERT OR IGNORE INTO stock VALUES
    ('BOX-S', 'Small carton', 940, 300, 0.1),
    ('BOX-L', 'Large carton', 120, 200, 0.4),
    ('TAPE', 'Packing tape', 15, 40, 0.2),
    ('WRAP', 'Pallet wrap', 64, 20, 2.5);
COMMIT;
