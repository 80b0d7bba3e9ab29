require('./exercise.cjs')(require('proctable'));
