import { expect, test } from 'vitest';
import { isSelected, optionsFor, warehouseSchema } from '../../src/sources/selection.ts';

test.each([
  [{}, ['public.orders', 'public.order_logs', 'eu.orders']],
  [{ tables: ['public.*'] }, ['public.orders', 'public.order_logs']],
  [{ tables: ['orders'] }, ['public.orders', 'eu.orders']],
  [{ tables: ['order*'], exclude: ['*_logs', 'eu.*'] }, ['public.orders']],
  [{ tables: ['order.', 'order', '(orders)'] }, []],
])('%j selects %j', (patterns, expected) => {
  const tables = ['public.orders', 'public.order_logs', 'eu.orders'];
  expect(tables.filter((name) => isSelected({ ...patterns, options: {} }, ...name.split('.')))).toEqual(expected);
});

test('options under schema.table win', () => {
  const settings = { options: { orders: { key: ['a'] }, 'eu.orders': { key: ['b'] } } };
  expect(optionsFor(settings, 'public', 'orders')).toEqual({ key: ['a'] });
  expect(optionsFor(settings, 'eu', 'orders')).toEqual({ key: ['b'] });
  expect(optionsFor(settings, 'eu', 'constructor')).toEqual({});
});

test('schemas other than public get a suffix, which may not spell a reserved name', () => {
  expect(warehouseSchema('shop', 'public')).toBe('shop');
  expect(warehouseSchema('shop', 'eu')).toBe('shop_eu');
  expect(() => warehouseSchema('pg', 'catalog')).toThrow('reserved');
});
