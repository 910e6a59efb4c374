/** @type {import('lading').Plugin} */
export default (lading) => {
  lading.listen('accounts/Save', async ({ record, previous }, { query }) => {
    if (previous.credit === undefined) return;
    if (Number(record.credit) > 2 * Number(previous.credit)) throw new Error('Credit can at most double');
    await query('INSERT INTO credit_changes VALUES ({Param.id}, {Param.was}, {Param.credit})', {
      ...record,
      was: previous.credit,
    });
  });
};
