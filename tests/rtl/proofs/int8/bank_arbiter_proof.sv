// A request is refused exactly when one of higher priority names its bank, and a granted one reaches its bank and row.
module bank_arbiter_proof
  import systola_config_pkg::*;
  import systola_int8_control_pkg::*;
#(
    parameter int Users = 5
) (
    input local_request_t [Users-1:0] requests_i
);
  logic [Users-1:0] granted_o;
  logic [LocalBanks-1:0] used_o, taken;
  row_t [LocalBanks-1:0] rows_o;
  bank_t bank;

  systola_int8_bank_arbiter #(
      .Users(Users)
  ) dut (
      .requests_i,
      .granted_o,
      .used_o,
      .rows_o
  );

  always_comb begin
    taken = '0;
    for (int user = 0; user < Users; user++) begin
      bank = bank_t'(requests_i[user].address % LocalBanks);
      assert (granted_o[user] == (requests_i[user].valid && !taken[bank]));
      if (granted_o[user]) assert ({rows_o[bank], bank} == requests_i[user].address);
      if (granted_o[user]) taken[bank] = 1'b1;
    end
    assert (used_o == taken);
  end
endmodule
