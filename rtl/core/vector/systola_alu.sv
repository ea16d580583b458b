// One lane's SIMD arithmetic and registers. The result and the register are written at the end of the cycle, so the
// next operation can use them; a product comes ProductCycles later, in a cycle that the issue logic keeps free.
module systola_alu
  import systola_config_pkg::*;
  import systola_core_pkg::*;
  import systola_step_pkg::*;
(
    input  logic         clk_i,
    input  alu_control_t control_i,
    input  logic         product_due_i,
    input  register_t    destination_i,  // of the result in this cycle, from 1, or 0
    input  scalar_t      operand_i,
    input  scalar_t      local_i,
    output scalar_t      result_o
);
  typedef logic signed [2*DataBits-1:0] product_t;

  logic [SimdRegisters-1:0][DataBits-1:0] registers_q;
  scalar_t left, right, addend, sum, left_q, right_q, result;
  product_t biased_q;
  logic less, overflows, is_true, unused_carry;

  function automatic scalar_t only_if(logic condition, scalar_t value);
    return {DataBits{condition}} & value;
  endfunction

  function automatic scalar_t read(source_t source, register_t index);
    return only_if(source.operand, operand_i) | only_if(source.one, One)
        | only_if(source.stored, SimdRegisters == 1 ? registers_q[0] : registers_q[int'(index)])
        | only_if(source.local_data, local_i) | only_if(source.result, result_o);
  endfunction

  always_comb begin
    left = read(control_i.left, control_i.left_register);
    right = read(control_i.right, control_i.right_register);
    addend = right ^ {DataBits{control_i.subtracts}};
    // The extra low bit brings the carry in with one adder.
    {less, sum, unused_carry} = {left[DataBits-1], left, 1'b1} + {addend[DataBits-1], addend, control_i.carries};
    overflows = less != sum[DataBits-1];

    is_true = (control_i.gives_order && !less) || (control_i.gives_not && left == '0)
        || (control_i.gives_and && left != '0 && right != '0) || (control_i.gives_or && (left != '0 || right != '0));
    result = only_if((control_i.gives_sum && !overflows) || (control_i.gives_magnitude && right[DataBits-1]), sum)
        | only_if(control_i.gives_sum && overflows, scalar_t'(extreme(less, DataBits)))
        | only_if(less ? control_i.gives_lesser : control_i.gives_greater, left)
        | only_if((less ? control_i.gives_greater : control_i.gives_lesser)
                  || (control_i.gives_magnitude && !right[DataBits-1]), right)
        | only_if(is_true, One) | only_if(product_due_i, round_biased(wide_t'(biased_q)));
  end

  always_ff @(posedge clk_i) begin
    biased_q <= left_q * right_q + product_t'(Half);
    {left_q, right_q} <= {left, right};
    if (control_i.valid || product_due_i) result_o <= result;
    for (int r = 0; r < SimdRegisters; r++) if (destination_i == register_t'(r + 1)) registers_q[r] <= result;
  end
endmodule
