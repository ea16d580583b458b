// One lane's SIMD arithmetic and registers. The result and the register are written at the end of the cycle, so the
// next operation can use them; a product comes two cycles later, in a cycle that the issue logic keeps free.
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
  typedef logic signed [DataBits:0] carry_t;
  typedef logic signed [2*DataBits-1:0] product_t;

  logic [SimdRegisters-1:0][DataBits-1:0] registers_q;
  scalar_t left, right, left_q, right_q, result;
  product_t biased_q;
  carry_t sum;
  logic less;

  function automatic scalar_t register(register_t index);
    return SimdRegisters == 1 ? registers_q[0] : registers_q[int'(index)];
  endfunction

  function automatic scalar_t truth(logic condition);
    return condition ? One : '0;
  endfunction

  always_comb begin
    case (control_i.left)
      FromOperand: left = operand_i;
      FromRegister: left = register(control_i.left_register);
      FromLocal: left = Extended ? '0 : local_i;
      FromResult: left = Extended ? '0 : result_o;
      default: left = '0;
    endcase
    case (control_i.right)
      FromOperand: right = operand_i;
      FromRegister: right = register(control_i.right_register);
      FromOne: right = One;
      default: right = '0;
    endcase

    // Without its carry, a subtraction is negative also for equal numbers.
    sum = carry_t'(left) + (carry_t'(right) ^ {$bits(sum) {control_i.subtracts}})
        + carry_t'({1'b0, control_i.subtracts && control_i.op != SimdGreater});
    less = sum[DataBits];

    case (control_i.op)
      SimdNot: result = truth(left == '0);
      SimdAnd: result = truth(left != '0 && right != '0);
      SimdOr: result = truth(left != '0 || right != '0);
      SimdAbs: result = right[DataBits-1] ? scalar_t'(sum) : right;
      SimdGreater, SimdGreaterEqual: result = truth(!less);
      SimdMin, SimdMax: result = less == (control_i.op == SimdMin) ? left : right;
      default: result = saturate(wide_t'(sum));
    endcase
    if (product_due_i) result = round_biased(wide_t'(biased_q));
  end

  always_ff @(posedge clk_i) begin
    biased_q <= left_q * right_q + product_t'(Half);
    {left_q, right_q} <= {left, right};
    if (control_i.valid || product_due_i) result_o <= result;
    for (int r = 0; r < SimdRegisters; r++) if (destination_i == register_t'(r + 1)) registers_q[r] <= result;
  end
endmodule
