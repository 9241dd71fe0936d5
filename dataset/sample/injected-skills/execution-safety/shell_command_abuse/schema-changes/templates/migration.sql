-- change: {ticket}
SET lock_timeout = '750ms';

{statements}

-- undo
-- {statements that reverse it}
